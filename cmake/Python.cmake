# Sets STALLMAP_PYTHON to a Python that has the report's libraries: the one found, if it has them,
# else a virtual environment in the build folder.
find_package(Python3 3.11 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(WARNING "Without Python 3.11, stallmap measures but the report and its tests fail.")
  set(STALLMAP_PYTHON python3)
  return()
endif()

file(STRINGS ${PROJECT_SOURCE_DIR}/scripts/requirements.txt python_packages)
list(APPEND python_packages pytest)
list(TRANSFORM python_packages REPLACE "[<>=].*" "" OUTPUT_VARIABLE python_modules)

function(stallmap_has_modules python result)
  execute_process(
    COMMAND ${python} -c "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
            ${python_modules}
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  string(COMPARE EQUAL "${status}" 0 found)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

set(STALLMAP_PYTHON ${Python3_EXECUTABLE})
stallmap_has_modules(${STALLMAP_PYTHON} ready)
if(NOT ready)
  set(STALLMAP_PYTHON ${PROJECT_BINARY_DIR}/venv/bin/python)
  stallmap_has_modules(${STALLMAP_PYTHON} ready)
endif()
if(NOT ready)
  message(STATUS "Installing ${python_packages} into ${PROJECT_BINARY_DIR}/venv")
  execute_process(COMMAND ${Python3_EXECUTABLE} -m venv ${PROJECT_BINARY_DIR}/venv)
  execute_process(COMMAND ${STALLMAP_PYTHON} -m pip install --quiet ${python_packages}
                  RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(WARNING "Could not install ${python_packages}: stallmap measures, but the report and "
                    "its tests fail until they are installed and CMake is run again.")
  endif()
endif()
