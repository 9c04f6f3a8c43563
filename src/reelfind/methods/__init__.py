"""`find` and `detect`: the tables of methods, and the calls that run one."""
