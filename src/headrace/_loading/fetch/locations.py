"""Where a file's bytes are, in the form that the native workers read."""

Location = bytes | tuple[bytes, tuple[int, ...] | None]
"""One of:

- the content itself;
- a path and None, for a whole file;
- a tar's path, with the member's offset and size and the archive's stamp;
- a zip's path, with the offset of the member's header, its size, the archive's stamp, its packed size, its
  CRC-32 and its method.
"""
