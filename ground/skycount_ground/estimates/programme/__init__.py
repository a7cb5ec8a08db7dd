"""A station's surveys and past totals as one monitoring programme."""
