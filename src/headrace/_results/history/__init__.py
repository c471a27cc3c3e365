"""Many runs as series over commits: `extract`, then `observations`, then `timeline`."""
