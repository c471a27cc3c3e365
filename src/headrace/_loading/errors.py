"""The error for a sample that cannot be loaded."""


class SampleError(Exception):
    """A sample that could not be read or decoded.

    Attributes:
        path: The image file, or the archive that holds it.
        member: Its name within the archive, else None.
        cause: What is wrong with it.
    """

    def __init__(self, path: str, member: str | None, cause: str) -> None:
        super().__init__(path, member, cause)
        self.path = path
        self.member = member
        self.cause = cause

    def __str__(self) -> str:
        place = self.path if self.member is None else f"{self.path}: {self.member}"
        return f'{place}: {self.cause}; on_error="skip" leaves it out'
