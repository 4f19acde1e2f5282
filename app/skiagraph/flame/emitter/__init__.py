"""From variations in plain Python to machine code for both back ends.

`tracer` runs a function on symbols and leaves a `graph` of arithmetic with no branches. `shapes` does that
for a whole xform, and `to_cuda` and `to_llvm` write the result out.
"""
