"""Running trials on the hosts of a Dask cluster.

    backend ── dispatcher ── host ══ Dask ══ dask_task ── agent ── supervisor ── worker

Dask finds the hosts, carries the messages, and cancels a run's tasks when the run is gone. On each host one
long task starts an agent: a process that plans, prepares and runs trials just as a local run does.
"""
