"""The one way between the kernels' state and the rest of the package.

core       a state as a `Mixture` and an `Eta`, and back
fitting    a state that batch EM iterates
online     how online EM starts, and what can be read from it
tracking   a state that a tracker advances, with its portfolios
books      those portfolios
grafts     assets that move from one state into another
clocks     the state of the forecast, made for a set of assets
regression new assets as a combination of known ones
changes    an asset that the clocks learn anew
next_row   the clocks' law of the next row
risk       a book's losses under that law, and their gradients
packed     eta as one vector
"""
