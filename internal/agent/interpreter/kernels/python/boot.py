import sys

sys.path = [entry for entry in sys.path if entry]  # until the kernel is loaded, the directory must not shadow a module
if sys.hexversion < 0x03080000:
    sys.exit("this is Python " + sys.version)
boot = __import__("json").loads(sys.stdin.buffer.readline())
for name in ("hutch_channel", "hutch_results", "hutch_figures", "hutch_ipython", "hutch_kernel"):
    sys.modules[name] = type(sys)(name)
    exec(compile(boot["files"][name + ".py"], "<" + name + ">", "exec"), vars(sys.modules[name]))
sys.modules["hutch_kernel"].main(boot["token"], sys.stdin.buffer)
