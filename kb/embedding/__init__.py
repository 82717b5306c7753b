"""Turns text into vectors. torch only ever runs in a child process: on macOS its OpenMP clashes with FAISS's."""
