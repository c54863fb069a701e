package jobobject

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

var createRestrictedToken = windows.NewLazySystemDLL("advapi32.dll").NewProc("CreateRestrictedToken")

// RestrictedToken gives this process's token without its privileges, with the group of administrators
// good only for denying access, and at no more than medium integrity. The caller closes it.
func RestrictedToken() (token windows.Token, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("make a restricted token: %w", err)
		}
	}()
	var own windows.Token
	const access = windows.TOKEN_DUPLICATE | windows.TOKEN_QUERY | windows.TOKEN_ASSIGN_PRIMARY | windows.TOKEN_ADJUST_DEFAULT
	if err := windows.OpenProcessToken(windows.CurrentProcess(), access, &own); err != nil {
		return 0, err
	}
	defer func() { _ = own.Close() }()
	administrators, err := windows.CreateWellKnownSid(windows.WinBuiltinAdministratorsSid)
	if err != nil {
		return 0, err
	}
	const disableMaxPrivilege, luaToken = 1, 4
	denied := windows.SIDAndAttributes{Sid: administrators}
	if ok, _, err := createRestrictedToken.Call(uintptr(own), disableMaxPrivilege|luaToken, 1, uintptr(unsafe.Pointer(&denied)), 0, 0, 0, 0, uintptr(unsafe.Pointer(&token))); ok == 0 {
		return 0, err
	}
	if err = ownObjects(token); err == nil && own.IsElevated() {
		err = lowerIntegrity(token)
	}
	if err != nil {
		_ = token.Close()
		return 0, err
	}
	return token, nil
}

// ownObjects gives the user access to what a process with the token creates. An elevated token gives
// that to the administrators, so the process could not open its own pipes, or itself.
func ownObjects(token windows.Token) error {
	user, err := token.GetTokenUser()
	if err != nil {
		return err
	}
	descriptor, err := windows.SecurityDescriptorFromString("D:(A;;GA;;;SY)(A;;GA;;;" + user.User.Sid.String() + ")")
	if err != nil {
		return err
	}
	list, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	return setToken(token, windows.TokenDefaultDacl, &list, 0)
}

func lowerIntegrity(token windows.Token) error {
	medium, err := windows.CreateWellKnownSid(windows.WinMediumLabelSid)
	if err != nil {
		return err
	}
	label := windows.Tokenmandatorylabel{Label: windows.SIDAndAttributes{Sid: medium, Attributes: windows.SE_GROUP_INTEGRITY}}
	return setToken(token, windows.TokenIntegrityLevel, &label, windows.GetLengthSid(medium))
}

func setToken[T any](token windows.Token, class uint32, info *T, extra uint32) error {
	return windows.SetTokenInformation(token, class, (*byte)(unsafe.Pointer(info)), uint32(unsafe.Sizeof(*info))+extra)
}
