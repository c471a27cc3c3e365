"""The error for everything that the user can put right."""


class InputError(ValueError):
    """Bad usage or input. The message names the thing, the cause and the remedy, and is shown alone."""
