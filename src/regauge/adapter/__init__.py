"""The one way between the kernels' state and the rest of the package.

core       a state as a `Mixture` and an `Eta`, and back
fitting    a state that batch EM iterates
online     how online EM starts, and what can be read from it
tracking   a state that a tracker advances, with its portfolios
books      those portfolios
grafts     assets that move from one state into another
packed     eta as one vector
"""
