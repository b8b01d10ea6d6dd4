"""The noxfile that the command line gives to nox."""

from paddlegrid.matrix.nox_sessions import define_handed_sessions

define_handed_sessions()
