include(${CMAKE_CURRENT_LIST_DIR}/build/CTestCustom.cmake OPTIONAL)
