"""What the window and the command line share above the engines."""
