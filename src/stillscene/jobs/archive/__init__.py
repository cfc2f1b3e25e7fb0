"""Detection in many recordings, on this machine's cores or on a Dask cluster.

`planning` makes a job of each recording. `running` hands them to one of the `pools`, where
`working` does them. The two sides share progress and locks through the `run_directory`.
"""
