# One token for each runner, by name. Keep the real file out of version control.
tokens:
  runner-1: glrt-example-01
  runner-2: glrt-example-02
  runner-3: glrt-example-03
  runner-4: glrt-example-04
  runner-5: glrt-example-05
  runner-6: glrt-example-06
  runner-7: glrt-example-07
  runner-8: glrt-example-08
  runner-9: glrt-example-09
  runner-10: glrt-example-10
  runner-11: glrt-example-11
  runner-12: glrt-example-12
