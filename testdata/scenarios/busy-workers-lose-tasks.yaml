# A worker kills the task that it is starting if one of its earlier tasks ends at that moment. On a busy node the
# moment is long. The dead task did nothing, and reads "unable to read tail (got 0 bytes)".
version: "8.4"
latency:
  handshake: 5ms
