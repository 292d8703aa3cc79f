# `./run` runs this file to learn whether a CMake is new enough.
cmake_minimum_required(VERSION 4.4)
