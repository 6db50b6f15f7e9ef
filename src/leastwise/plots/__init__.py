"""What each kind of plot shows, and how Plotly draws it."""
