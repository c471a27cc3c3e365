"""The only code that imports a user's benchmark. Standard library only, so any interpreter can run it.

    parent ── supervisor ── worker ── whatever the benchmark starts

`boot` starts the supervisor, which forks the worker and outlives it to clear up. The worker answers the
parent's requests (`serve`) over a pair of pipes (`channel`).
"""
