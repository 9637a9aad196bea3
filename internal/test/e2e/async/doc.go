// Package async tests the stacks that are not a thread's own: those of coroutines and of saved registers.
package async
