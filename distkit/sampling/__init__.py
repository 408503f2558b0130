"""Where random numbers come from: uniforms, chunked streams and sources."""
