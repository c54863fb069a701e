// Package windows is the back end of Windows: a Job Object and a restricted token.
package windows
