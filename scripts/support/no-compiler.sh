#!/bin/sh
# Stands in for another system's C compiler and archiver. A type check links nothing, so empty outputs will do.
for word; do
  case $word in
    -out:*) : >"${word#-out:}" ;;
    *.a) : >>"$word" ;;
  esac
done
