"""Every option, declared once for Python and for the command. Nothing here imports NumPy."""
