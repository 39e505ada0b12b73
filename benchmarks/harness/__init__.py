"""What runs the benchmarks, keeps their results and writes them into the manual."""
