' Ranges cross to Python as plain values, and error values come back as their names.

Private Const TRIM_FROM = 1000 ' rows; a shorter range keeps its shape

' .Value2 keeps dates and currency as full doubles. Empty rows of a whole column take seconds to cross, so the tallest
' ranges are cut short: all to one length, so that none shifts against another, and never to the length of a shorter
' one, so that ranges of different sizes still differ.
Private Function Prepared(arguments As Variant) As Variant
    Dim i As Long, tallest As Long, keep As Long, needed As Long, used As Object
    Dim values() As Variant
    ReDim values(LBound(arguments) To UBound(arguments))
    For i = LBound(arguments) To UBound(arguments)
        If HeightOf(arguments, i) > tallest Then tallest = HeightOf(arguments, i)
    Next i
    keep = 2
    For i = LBound(arguments) To UBound(arguments)
        needed = HeightOf(arguments, i) + 1
        If IsObject(arguments(i)) And needed > tallest And tallest > TRIM_FROM Then
            Set used = arguments(i).Worksheet.UsedRange
            needed = used.Row + used.Rows.Count - arguments(i).Row
        End If
        If needed > keep Then keep = needed
    Next i
    For i = LBound(arguments) To UBound(arguments)
        If Not IsObject(arguments(i)) Then
            values(i) = arguments(i)
        ElseIf arguments(i).Areas.Count > 1 Then
            values(i) = CVErr(2023) ' .Value2 would silently give only the first area
        ElseIf arguments(i).Rows.Count > keep Then
            values(i) = arguments(i).Resize(keep).Value2
        Else
            values(i) = arguments(i).Value2
        End If
    Next i
    Prepared = values
End Function

Private Function HeightOf(arguments As Variant, i As Long) As Long
    HeightOf = 1
    If IsObject(arguments(i)) Then
        HeightOf = arguments(i).Rows.Count
    ElseIf IsArray(arguments(i)) Then
        If IsTable(arguments(i)) Then HeightOf = UBound(arguments(i), 1) - LBound(arguments(i), 1) + 1
    End If
End Function

Private Function IsTable(value As Variant) As Boolean
    On Error GoTo done
    If IsArray(value) Then IsTable = UBound(value, 2) >= LBound(value, 2)
done:
End Function

Private Function WithErrors(ByVal result As Variant) As Variant
    Dim i As Long, j As Long
    If IsTable(result) Then
        For i = LBound(result, 1) To UBound(result, 1)
            For j = LBound(result, 2) To UBound(result, 2)
                If VarType(result(i, j)) = vbString Then result(i, j) = AsError(result(i, j))
            Next j
        Next i
    ElseIf IsArray(result) Then
        For i = LBound(result) To UBound(result)
            If VarType(result(i)) = vbString Then result(i) = AsError(result(i))
        Next i
    ElseIf VarType(result) = vbString Then
        result = AsError(result)
    End If
    WithErrors = result
End Function
