"""Running trials on the hosts of a Dask cluster.

    site ── crew ── host ══ Dask ══ relay ── station ── keeper ── worker

Dask finds the hosts and carries lines of JSON. On each host one long task, the relay, starts a station:
a process that plans, prepares and runs trials just as a local run does.
"""
