# Sets STALLMAP_PYTHON to a Python that meets the requirement files: the one found, if it does, else
# a virtual environment in the build folder.
set(venv ${PROJECT_BINARY_DIR}/venv)
set(requirement_files ${PROJECT_SOURCE_DIR}/scripts/requirements.txt
                      ${PROJECT_SOURCE_DIR}/tests/requirements.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${requirement_files})

find_package(Python3 3.11 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(WARNING "Without Python 3.11 or later, stallmap measures but the report and its tests "
                  "fail. ${STALLMAP_INSTALL_ADVICE}")
  set(STALLMAP_PYTHON python3)
  return()
endif()

foreach(python IN ITEMS ${Python3_EXECUTABLE} ${venv}/bin/python)
  execute_process(
    COMMAND ${python} ${PROJECT_SOURCE_DIR}/scripts/check_requirements.py ${requirement_files}
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(status EQUAL 0)
    set(STALLMAP_PYTHON ${python})
    return()
  endif()
endforeach()

file(STRINGS ${PROJECT_SOURCE_DIR}/scripts/requirements.txt wanted)
list(JOIN wanted " " wanted)
message(STATUS "Installing with pip into ${venv}: ${wanted} and pytest")
set(STALLMAP_PYTHON ${venv}/bin/python)
list(TRANSFORM requirement_files PREPEND "--requirement=" OUTPUT_VARIABLE pip_options)
execute_process(COMMAND ${Python3_EXECUTABLE} -m venv ${venv} RESULT_VARIABLE status OUTPUT_QUIET)
if(status EQUAL 0)
  execute_process(COMMAND ${STALLMAP_PYTHON} -m pip install --quiet --retries 1 ${pip_options}
                  RESULT_VARIABLE status ERROR_VARIABLE complaint)
  string(REGEX MATCH "[^\n]+\n?$" complaint "${complaint}")
  list(JOIN pip_options " " pip_options)
  set(advice "${complaint}With PyPI in reach, run:\n  ${STALLMAP_PYTHON} -m pip install ${pip_options}\n")
else()
  set(STALLMAP_PYTHON ${Python3_EXECUTABLE})
  set(advice "This Python cannot make a virtual environment. ${STALLMAP_INSTALL_ADVICE}")
endif()
if(NOT status EQUAL 0)
  message(WARNING "The report's Python packages could not be installed, so stallmap will measure "
                  "but write no report. ${advice}")
endif()
