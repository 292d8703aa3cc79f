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
  list(JOIN runs "\nRun: " listed)
  # Unless bench.suite was left out, its summary has named them.
  if(NOT EXISTS ${last_word})
    file(WRITE ${last_word} "\nRun: ${listed}\n")
  endif()
  execute_process(COMMAND ${PYTHON} scripts/report.py ${runs} --out ${BUILD}/report
                  WORKING_DIRECTORY ${SOURCE} ERROR_VARIABLE complaint RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    file(APPEND ${last_word} "The run is kept, but its report could not be written.\n${complaint}")
    message(FATAL_ERROR "scripts/report.py: ${status}\n${complaint}")
  endif()
  file(APPEND ${last_word} "Report: ${BUILD}/report/index.html\n")
  # Only its words count: a driver that got slower is no failure of the benchmark.
  execute_process(COMMAND ${PYTHON} scripts/since_previous_run.py ${runs}
                  WORKING_DIRECTORY ${SOURCE} OUTPUT_VARIABLE changes ERROR_VARIABLE changes)
  file(APPEND ${last_word} "${changes}")
  return()
endif()

if(STEP STREQUAL "suite")
  foreach(run IN LISTS runs)
    execute_process(COMMAND ${STALLMAP} run --resume ${run}
                    WORKING_DIRECTORY ${SOURCE} OUTPUT_VARIABLE summary RESULT_VARIABLE status)
    if(summary)
      file(APPEND ${last_word} "${summary}")
    endif()
    # 1 is a failed case, which its family's test reports.
    if(NOT status MATCHES "^[01]$")
      message(SEND_ERROR "stallmap run exited with ${status}")
    endif()
  endforeach()
  return()
endif()

foreach(run IN LISTS runs)
  # Opening the GPU only to find nothing to do takes longer than some families do.
  cmake_path(ABSOLUTE_PATH run BASE_DIRECTORY ${SOURCE} OUTPUT_VARIABLE folder)
  file(READ ${folder}/manifest.json manifest)
  string(JSON family GET "${manifest}" families ${STEP})
  string(JSON rows GET "${family}" rows)
  string(JSON planned_rows GET "${family}" planned_rows)
  if(rows EQUAL planned_rows)
    file(STRINGS ${folder}/${STEP}.csv failed_rows REGEX ",failed,")
    if(NOT failed_rows)
      continue()
    endif()
  endif()
  execute_process(COMMAND ${STALLMAP} run ${STEP} --resume ${run}
                  WORKING_DIRECTORY ${SOURCE} RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(SEND_ERROR "stallmap run ${STEP} exited with ${status}")
  endif()
endforeach()
