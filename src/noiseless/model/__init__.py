"""The fitted function, the runs behind it, and its report."""
