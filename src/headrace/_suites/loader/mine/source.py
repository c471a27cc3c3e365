"""The function that `--mine` names."""

from headrace._suites.loader.mine.arguments import Signature
from headrace._suites.user_function import UserFunction


class Source(UserFunction):
    flag = "--mine"
    example = "train.py:make_loader"
    wanted = "returns your loader, such as `def make(data, batch_size, workers): ...`"

    def check(self) -> dict[str, str]:
        """Try it as far as its signature, and give a digest of each of the user's modules that it imports."""
        with self.imports_noted() as digests:
            Signature(self.load(), self.name)
        return digests
