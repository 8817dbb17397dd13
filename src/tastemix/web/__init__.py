"""The app: a whole job in a browser, on the user's own machine.

The server (`pages`) holds what the user has chosen and computes nothing, so it always answers at
once. Worker processes (`work`) call the library, and a cancelled one is simply killed.
"""
