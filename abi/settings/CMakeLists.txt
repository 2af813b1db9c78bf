# A library of its own, so that the rest of abi/ needs no cJSON.
add_library(tinct_settings STATIC settings.c)
add_library(Tinct::settings ALIAS tinct_settings)
set_target_properties(tinct_settings PROPERTIES EXPORT_NAME settings)
target_link_libraries(tinct_settings
    PUBLIC tinct_abi
    PRIVATE $<BUILD_INTERFACE:PkgConfig::CJSON> $<INSTALL_INTERFACE:cjson>)
install(TARGETS tinct_settings EXPORT Tinct)
