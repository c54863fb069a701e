package portable

import win "golang.org/x/sys/windows"

// wine says that the host is Wine, which accepts a job's limits and enforces none.
var wine = win.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
