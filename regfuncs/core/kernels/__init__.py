"""Compiled code. These modules import Numba, so only `native` loads them, and only to fill an empty cache."""
