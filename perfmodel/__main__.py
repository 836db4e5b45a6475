from cochange.common.process.startup import ignore_working_folder

if __name__ == "__main__":
    ignore_working_folder()
    from perfmodel.cli import main

    main()
