"""Running trials on the hosts of a Dask cluster.

    backend ── dispatcher ── host ══ Dask ══ dask_task ── agent ── supervisor ── worker

Dask finds the hosts and carries lines of JSON. On each host one long task, the dask_task, starts an agent:
a process that plans, prepares and runs trials just as a local run does.
"""
