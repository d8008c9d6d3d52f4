cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(NeuroSpineSeg)

set(EXTENSION_CONTRIBUTORS "The NeuroSpineSeg contributors")
set(EXTENSION_DESCRIPTION "Segment and measure gliomas on MRI, aneurysms from one click, and vertebrae on CT. Research software, not a medical device.")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")

# The Extensions Index reads these as literals. `python Resources/package.py address URL` writes all three.
set(EXTENSION_HOMEPAGE "")
set(EXTENSION_ICONURL "")
set(EXTENSION_SCREENSHOTURLS "")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# Sets SCRIPTS and RESOURCES to the files that match some patterns, below the current source folder.
function(neurospine_collect)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${ARGN})
  list(FILTER files EXCLUDE REGEX "(^|/)(\\.|__pycache__/|CMakeLists\\.txt$)")
  set(scripts ${files})
  list(FILTER scripts INCLUDE REGEX "\\.py$")
  list(FILTER files EXCLUDE REGEX "\\.py$")
  set(SCRIPTS ${scripts} PARENT_SCOPE)
  set(RESOURCES ${files} PARENT_SCOPE)
endfunction()

# Builds the module that the current folder holds, from all its files.
macro(neurospine_add_module name)
  neurospine_collect("*")
  slicerMacroBuildScriptedModule(NAME ${name} SCRIPTS ${SCRIPTS} RESOURCES ${RESOURCES} WITH_GENERIC_TESTS)
endmacro()

# The two packages that the modules share are installed beside them.
neurospine_collect("NeuroSpineLib/*" "neurospine/*")
ctkMacroCompilePythonScript(
  TARGET_NAME NeuroSpineShared
  SCRIPTS "${SCRIPTS}"
  RESOURCES "${RESOURCES}"
  DESTINATION_DIR "${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR}"
  INSTALL_DIR "${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR}"
  NO_INSTALL_SUBDIR
  )

file(GLOB module_lists CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "*/CMakeLists.txt")
foreach(module_list IN LISTS module_lists)
  get_filename_component(module "${module_list}" DIRECTORY)
  add_subdirectory("${module}")
endforeach()

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
