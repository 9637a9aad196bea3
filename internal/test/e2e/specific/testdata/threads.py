"""Reports the address of each thread's state, as the interpreter itself gives it."""
import ctypes
import os
import sys
import threading

ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
reported = threading.Barrier(4)


def report():
    state = ctypes.pythonapi.PyThreadState_Get()
    os.write(1, f"{threading.get_native_id()} state {state:#x} 0\n".encode())
    reported.wait()


def work():
    report()
    threading.Event().wait()


for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
report()
PR_SET_PTRACER, ANY = 0x59616D61, ctypes.c_ulong(-1)
ctypes.CDLL(None).prctl(PR_SET_PTRACER, ANY, 0, 0, 0)
os.write(1, b"ready\n")
sys.stdin.read()
