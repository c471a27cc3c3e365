"""Running trials on the hosts of a Dask cluster.

    backend ── dispatcher ── host ══ Dask ══ dask_task ── agent ── supervisor ── worker

Dask finds the hosts, carries the messages, and cancels a run's tasks when the run is gone. On each host one
long task starts an agent: a process that plans, prepares and runs trials just as a local run does.

Hosts are alike if their CPU, cores, GPUs, memory and versions of Python and packages are. Each runs the
hooks, and one that finds other data is left out. A workload's whole tuning runs on one host. A trial during
which three hosts die has failed. With no workers, a run waits for `--timeout`.
"""
