#!/bin/sh
echo "${0##*/}: nothing needs starting or stopping; pipemr has no daemons"
