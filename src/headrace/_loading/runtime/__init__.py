"""The threads on which a loader works, and where their time goes."""

from headrace._loading.runtime.runtime import Runtime

__all__ = ["Runtime"]
