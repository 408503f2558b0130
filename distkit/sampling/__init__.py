"""Drawing, apart from any one distribution.

A call of `sample` is a *request*. It is cut into *chunks* of at most 2^18 draws, each with its own random stream, so
that any worker gives the same result. A *model* is a sampler built from others, and its *inputs* are the distributions
in it. With a source, each input inverts one *dimension* of a *design*: a table of uniforms, as in a Latin hypercube.
"""
