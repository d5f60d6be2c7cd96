Option Explicit
Option Private Module

' The one call into xlwings. If Python cannot be started, the user is told once, and no later formula tries again.

Private Const DLL_NOT_LOADED = 1 ' the error that xlwings raises for it
Private hasFailed As Boolean

Public Function CallPython(functionName As String, arguments As Variant) As Variant
    Dim server As Object
    Set server = StartedServer()
    If server Is Nothing Then
        CallPython = CVErr(2015)
    Else
        CallPython = server.CallUDF("regfuncs.excel", functionName, arguments, ThisWorkbook, Application.Caller)
    End If
End Function

Private Function StartedServer() As Object
    If hasFailed Then Exit Function
    On Error GoTo failed
    Set StartedServer = XLPy()
    Exit Function
failed:
    hasFailed = True
    MsgBox "The REGR_ formulas cannot run. " & Explained(Err.Number, Err.Description), vbExclamation, "regfuncs"
End Function

Private Function Explained(ByVal code As Long, ByVal detail As String) As String
    Dim cause As String, remedy As String
    remedy = "install regfuncs again, and run: regfuncs excel install"
    If Not FileExists(Launch_python()) Then
        cause = "Their Python is gone: " & Launch_python()
    ElseIf Not FileExists(Launch_base_python()) Then
        cause = "The Python that their environment was made from is gone: " & Launch_base_python()
    ElseIf Not FileExists(Launch_script()) Then
        cause = "Their regfuncs has been moved or removed: " & Launch_script() & " is gone."
    ElseIf code = DLL_NOT_LOADED Then
        cause = "They were built for xlwings " & Launch_xlwings_version() & ", which " & Launch_python() & " no longer has."
        remedy = "and run: regfuncs excel install"
    Else
        cause = "xlwings says: " & Split(detail & vbLf, vbLf)(0)
        remedy = "and to learn why, run: regfuncs excel check"
    End If
    Explained = cause & vbLf & vbLf & "Close Excel, " & remedy
End Function
