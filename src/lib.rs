//! A thread-per-core io_uring UDP game server for Linux.
