(* Exceptions that OCaml code raises, and that the C runtime does. *)
let[@inline never] mark n = Sys.opaque_identity (n + 1)
let[@inline never] find n = mark (try List.assoc n [] with Not_found -> 0) + 1
let[@inline never] parse n = mark (try int_of_string "x" with Failure _ -> n) + 1
let[@inline never] rec dive n = if n = 0 then raise_notrace Exit else dive (n - 1) + 1
let[@inline never] surface n = mark (try dive n with Exit -> 0) + 1
let[@inline never] run () = for i = 1 to 3 do ignore (find i + parse i + surface i) done
let () = run ()
