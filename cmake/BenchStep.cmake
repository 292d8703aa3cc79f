# One test of `ctest -L bench`, chosen by STEP. The steps talk through two files in BUILD.
set(run_file ${BUILD}/bench-run.txt)
set(last_word ${BUILD}/bench-last-word.txt)

if(STEP STREQUAL "announce")
  if(EXISTS ${last_word})
    execute_process(COMMAND ${CMAKE_COMMAND} -E cat ${last_word})
    file(REMOVE ${last_word})
  endif()
  return()
endif()

if(STEP STREQUAL "start")
  file(REMOVE ${run_file} ${last_word})
  execute_process(COMMAND ${STALLMAP} run --plan-only WORKING_DIRECTORY ${SOURCE}
                  OUTPUT_VARIABLE runs ERROR_VARIABLE complaint RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    file(WRITE ${last_word} "\n${complaint}")
    message(FATAL_ERROR "${complaint}")
  endif()
  file(WRITE ${run_file} "${runs}")
  return()
endif()

if(NOT EXISTS ${run_file})
  message(FATAL_ERROR "No run was started: see bench.start.")
endif()
file(STRINGS ${run_file} runs ENCODING UTF-8)

if(STEP STREQUAL "report")
  list(JOIN runs "\n        " listed)
  file(WRITE ${last_word} "\nRun:    ${listed}\n")
  execute_process(COMMAND ${PYTHON} scripts/report.py ${runs} --out ${BUILD}/report
                  WORKING_DIRECTORY ${SOURCE} ERROR_VARIABLE complaint RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    file(APPEND ${last_word} "The run is kept, but its report could not be written.\n${complaint}")
    message(FATAL_ERROR "scripts/report.py: ${status}\n${complaint}")
  endif()
  file(APPEND ${last_word} "Report: ${BUILD}/report/index.html\n")
  return()
endif()

foreach(run IN LISTS runs)
  execute_process(COMMAND ${STALLMAP} run ${STEP} --resume ${run}
                  WORKING_DIRECTORY ${SOURCE} RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(SEND_ERROR "stallmap run ${STEP} exited with ${status}")
  endif()
endforeach()
