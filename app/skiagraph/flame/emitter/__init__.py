"""From variations in plain Python to machine code for both back ends.

`tracer` runs a function on symbols and leaves a `graph` of arithmetic with loops and no branches. `xforms`
does that for an xform, `shapes` parts the code from the numbers, and `to_cuda` and `to_llvm` write it out.
"""
