"""What a name says before any file is opened: its kind, and the names that a pattern stands for."""
