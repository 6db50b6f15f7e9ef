"""The numbers behind each kind of plot."""
