// Package fortran tests tlv on OpenMP programs from gfortran, and on types of languages that it does not know.
package fortran
