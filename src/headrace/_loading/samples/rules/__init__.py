"""Which of those files are samples, members and labels, and which folders are classes."""
